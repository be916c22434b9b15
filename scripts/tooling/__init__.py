"""The modules behind the programs in scripts/."""
