"""Whether a finalizer's controller is there."""
