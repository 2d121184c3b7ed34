"""The safe depth of a linear network, by cones that hold its hidden states."""
