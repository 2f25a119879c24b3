"""The findings behind a note's events."""

from timonel.dashboard.findings import findings_of

origins_of = findings_of
