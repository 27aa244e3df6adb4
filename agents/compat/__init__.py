"""Other memory systems' interfaces, translated to Mnemolog. All that they write is an event of the store."""
