"""The two ways in which an installation is not rendered. Each message is a clause."""


class Unrenderable(Exception):
    """kdoctor cannot or will not render it, though its controller may."""


class Broken(Unrenderable):
    """Its controller would fail too."""


def as_failure(error: Exception) -> Unrenderable:
    """Of manifests that cannot be read. Their controller may be able to decrypt them."""
    return (Unrenderable if "SOPS" in str(error) else Broken)(str(error))
