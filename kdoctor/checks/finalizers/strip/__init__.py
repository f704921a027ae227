"""Whether a finalizer can be removed safely."""
