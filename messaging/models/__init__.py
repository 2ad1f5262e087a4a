from messaging.models.deliveries import Delivery, LogEntry, Tally
from messaging.models.mailings import Content, Mailing, Stream
from messaging.models.media import Media, Upload

__all__ = ["Content", "Delivery", "LogEntry", "Mailing", "Media", "Stream", "Tally", "Upload"]
