"""The two ways in which an installation is not rendered. Each message is a clause."""


class Unrenderable(Exception):
    """kdoctor cannot or will not render it, though its controller may."""


class Broken(Unrenderable):
    """Its controller would fail too."""
