"""One folder for each subject. Its experiments compute rows, and its `report` draws them."""
