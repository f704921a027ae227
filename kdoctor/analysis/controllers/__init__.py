"""Whether a finalizer's controller is there, and how safe it is to do without it."""
