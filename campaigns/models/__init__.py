from campaigns.models.campaign import Campaign, NamedIds
from campaigns.models.correction import Correction
from campaigns.models.preflight import Finding, Preflight
from campaigns.models.template import Template

__all__ = ["Campaign", "Correction", "Finding", "NamedIds", "Preflight", "Template"]
