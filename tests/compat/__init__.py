"""What is released keeps working.

`released/` was made by version 0.1.0, and each folder in it that is named for a later version holds
what that version added. Add to it at a release, and edit it only to apply an upgrade step of the
changelog. The tests use only the command and `kdoctor.__all__`, compare no wording, and let
additions pass.
"""
