"""The learned side as Torch modules: controller, constraints, executor and training."""
