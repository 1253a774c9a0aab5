"""Inviting friends."""

from datetime import date

from demo.common import Data
from skills.tools import tool

CODE = "DEMO0000"
REWARD_PER_INVITE = 1_000
FRIENDS_JOINED = (date(2026, 5, 20), date(2026, 6, 5), date(2026, 7, 1))
NEXT_TIER = 5
TIER_REWARD = "스페셜 젤리 3개"


@tool(read_only=True)
def referral_code_inquiry() -> Data:
    """Get the customer's referral code and the link to share."""
    return {"code": CODE, "link": f"monimo://invite/{CODE}", "screen": "monimo://invite"}


@tool(read_only=True)
def referral_status_inquiry() -> Data:
    """Get how many invited friends have joined, and the next reward tier."""
    return {
        "invited_success": len(FRIENDS_JOINED),
        "reward_per_invite": REWARD_PER_INVITE,
        "next_tier": {
            "invites": NEXT_TIER,
            "remaining": NEXT_TIER - len(FRIENDS_JOINED),
            "reward": TIER_REWARD,
        },
    }
