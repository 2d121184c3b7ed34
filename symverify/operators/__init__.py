"""From values to an operator set, and what all subjects that read one share."""
