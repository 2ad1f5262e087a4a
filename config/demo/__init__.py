"""The demo. It drives a running stack from outside, as a customer and their subscribers would."""
