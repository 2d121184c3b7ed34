"""Recording one real call of a module, and making sure that it stands for every call."""
