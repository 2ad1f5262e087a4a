"""What Telegram knows: accounts, people, chats and messages, and the rules between them."""
