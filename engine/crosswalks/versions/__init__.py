"""A map after its review: reports, frozen versions, and upgrades to new releases."""
