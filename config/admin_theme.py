UNFOLD = {"SITE_TITLE": "skilldesk", "SITE_HEADER": "skilldesk"}
