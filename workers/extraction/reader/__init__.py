"""The default reader: a small network on top of the encoder, which sees a turn with the turns before it."""
