"""One guarded capture of a module, and a domain for each question put to it. No verdicts."""
