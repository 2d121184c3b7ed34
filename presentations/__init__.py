"""The named presentations that ship with symverify, one TOML file each."""
