"""What is about to be applied or upgraded, against what is there."""
