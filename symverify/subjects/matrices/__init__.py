"""Real or complex matrices in any basis, snapped to an exact representation of a finite group."""
