from django.utils.translation import gettext as _

from history.models import Status


def for_scripts() -> dict[str, str]:
    """The few words that scripts put on the page themselves."""
    return {
        "draft": _("Draft %(number)s"),
        "critique": _("Critique %(number)s"),
        "shortening": _("Shortening %(number)s"),
        "working": _("Working…"),
        "thinking": _("Thinking…"),
        "writing": _("Writing…"),
        "searching": _("Searching for %(queries)s"),
        "reading": _("Reading %(url)s"),
        "copied": _("Copied to the clipboard."),
        "notCopied": _("The browser did not allow copying."),
        "rated": _("Thank you. Your comment is saved."),
        "offline": _("The server cannot be reached. Please try again."),
        "failed": _("Something went wrong on our side. Please try again."),
        "tooLarge": _("%(name)s is over the limit of %(limit)s bytes (MAX_UPLOAD_BYTES)."),
        "alreadyHere": _("%(name)s is already in this conversation."),
        "stillUploading": _("Wait for the files to finish uploading."),
        "stillAnswering": _("Wait for the answer to end, or stop it."),
        "filesWaiting": _("Send or remove the waiting files before you ask again."),
        "removeFile": _("Remove %(name)s"),
        **{status.value: str(status.label) for status in Status},
    }
