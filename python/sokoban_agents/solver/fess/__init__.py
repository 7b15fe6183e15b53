"""Any solution to a large level, by a search that features of the position steer.

The methods are Yaron Shoham's: FESS (with Jonathan Schaeffer, 2020), and the learned value (with
Gal Elidan, 2021). Start reading at `portfolio.py`. Boards are flat arrays of `levels` flags,
`width` squares to a row, with wall all round. A *side* of a square is a direction from it, and
with `pulls` the game is played backwards, so that its targets are the boxes' starting squares.
"""
