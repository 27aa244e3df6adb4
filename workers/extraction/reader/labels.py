"""What the network can say of a span. training/README.md explains each word; their order is the weights'."""

from mnemolog.projections.semantic.english import words

LABELS = """name goes_by age birthday lives_in lives_at lives_with comes_from works_at job works_on studies
    studies_at graduated_from speaks diet marital is likes prefers does plays member_of volunteers_at goes_to
    has drives uses commutes_by eats drinks takes condition allergic_to reading watching goal visited attended
    bought made won did when: where: verb: has:""".split()  # noqa: SIM905
KEYED = LABELS[-4:]  # these take a word of the text with them
ROLE = "has:"  # tagged apart from the other labels, since "my sister Ana" can be the object of both
STATUSES = "asserted new also not ended ended-any plan think temp unreal quote".split()  # noqa: SIM905
SUBJECTS = ["me", "you", "named", "my:", "?"]
POINTERS = ["subject_start", "subject_end", "key_start", "key_end"]
OUTSIDE, BEGINS, INSIDE = range(3)
REACH = 24  # words; a pointer tells no greater distances apart

HOLDING = words("asserted new also")
DENYING = words("not ended ended-any")
DEEDS = words("visited attended bought made won did graduated_from")
