"""The sandbox phone: a member plays a subscriber. It exists only in sandbox mode."""
