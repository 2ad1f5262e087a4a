from accounts.models.account import Account, DailyUse, FloodEpisode, Holding, Secret

__all__ = ["Account", "DailyUse", "FloodEpisode", "Holding", "Secret"]
