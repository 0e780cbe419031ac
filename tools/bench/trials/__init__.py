"""Each trial measures one thing once, and checks that the work was done correctly."""
