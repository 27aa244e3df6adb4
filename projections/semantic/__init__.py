"""What a scope knows: concepts, facts, and the atoms that consolidation makes of them."""
