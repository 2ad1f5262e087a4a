"""MTProto 2.0 over the abridged transport, from the server's side."""
