"""What is released keeps working.

`released/` was made by version 0.1.0. Add to it at a release, but never edit it to make a test
pass. The tests use only the command and `kdoctor.__all__`, compare no wording, and let additions
pass.
"""
