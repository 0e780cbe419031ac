"""What the trials measure with: stores, a stub upstream, load generators and a CPU meter."""
