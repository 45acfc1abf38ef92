"""What only a length of web can show: bites, long bands, holes in hides, and which flaws are the camera's.

Workers keep no state, so this runs where their verdicts come together in order: in the alarm process, and in
`Inspector.inspect`. It reads no pixels.
"""
