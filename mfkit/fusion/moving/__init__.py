"""Fields whose sharp features move with the inputs.

A linear basis averages a shock at several places into a smear. Here the runs are painted on a regular grid and warped
until their features line up. The warps and the aligned images are both smooth in the inputs, so a GP predicts them
well, and warping back puts one sharp feature in one place.
"""
