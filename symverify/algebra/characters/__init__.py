"""What a finite group lends to its representations: normal forms, classes and their names."""
