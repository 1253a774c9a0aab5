from django.core.validators import MaxValueValidator, MinValueValidator, RegexValidator
from django.db import models
from django.utils.translation import gettext_lazy as _

from access.encryption import UnreadableSecret, decrypt
from access.validators import validate_service_url
from agents.llm.endpoint import Endpoint, default_endpoint
from agents.llm.errors import ModelError
from skills.models import Skill

DEFAULT_AGENT = "assistant"
BUILT_IN_AGENTS = (DEFAULT_AGENT, "plain", "research", "reflection")


class ChatModel(models.Model):
    name = models.CharField(_("name"), max_length=100, unique=True)
    base_url = models.CharField(
        _("base URL"),
        max_length=500,
        validators=[validate_service_url],
        help_text=_("The part before /chat/completions. It usually ends in /v1."),
    )
    model = models.CharField(_("model id"), max_length=200, blank=True)
    encrypted_key = models.TextField(blank=True, editable=False)
    context_length = models.PositiveIntegerField(
        _("context length"),
        default=128_000,
        validators=[MinValueValidator(512)],
        help_text=_("In tokens. Ollama silently drops what does not fit, so give its real size."),
    )
    max_tokens = models.PositiveIntegerField(
        _("longest reply"),
        default=4096,
        validators=[MinValueValidator(1)],
        help_text=_("In tokens."),
    )
    max_tokens_field = models.CharField(
        _("name of that limit"),
        max_length=30,
        blank=True,
        choices=[(name, name) for name in ("max_tokens", "max_completion_tokens")],
        help_text=_("Leave it empty to choose by the URL."),
    )
    extra_body = models.JSONField(
        _("extra body fields"),
        default=dict,
        blank=True,
        help_text=_('Sent with every request, such as {"temperature": 0.2}.'),
    )
    thinks_first = models.BooleanField(
        _("replies start inside a think block"),
        default=False,
        help_text=_("The check_model command says when this is needed."),
    )

    class Meta:
        ordering = ["name"]
        verbose_name = _("chat model")
        verbose_name_plural = _("chat models")

    def __str__(self) -> str:
        return self.name

    def endpoint(self) -> Endpoint:
        try:
            api_key = decrypt(self.encrypted_key)
        except UnreadableSecret:
            detail = "The stored key was encrypted under another SECRET_KEY. Enter it again."
            raise ModelError("key", detail) from None
        return Endpoint(
            base_url=self.base_url,
            model=self.model,
            api_key=api_key,
            context_length=self.context_length,
            max_tokens=self.max_tokens,
            max_tokens_field=self.max_tokens_field,
            extra_body=self.extra_body,
            thinks_first=self.thinks_first,
        )


class Strategy(models.TextChoices):
    ANSWER = "answer", _("Answer, with skills and tools")
    REFLECTION = "reflection", _("Write, critique, rewrite")


class Agent(models.Model):
    name = models.SlugField(
        _("name"), max_length=64, unique=True, help_text=_("Callers choose the agent by this name.")
    )
    strategy = models.CharField(
        _("way of working"), max_length=16, choices=Strategy, default=Strategy.ANSWER
    )
    prompt = models.TextField(_("system prompt"), blank=True)
    chat_model = models.ForeignKey(
        ChatModel,
        models.PROTECT,
        null=True,
        blank=True,
        verbose_name=_("chat model"),
        help_text=_("Leave it empty for the model that the server's settings name."),
    )
    uses_skills = models.BooleanField(_("uses skills"), default=True)
    # Skills are retired, never deleted; a list that emptied itself would mean every skill.
    skills = models.ManyToManyField(
        Skill,
        blank=True,
        verbose_name=_("only these skills"),
        help_text=_("Leave it empty for every published skill."),
    )
    tools = models.JSONField(_("tools on every turn"), default=list, blank=True)
    window_turns = models.PositiveSmallIntegerField(
        _("earlier turns remembered"), default=4, validators=[MaxValueValidator(200)]
    )
    window_chars = models.PositiveIntegerField(_("characters remembered"), default=15_000)
    max_rounds = models.PositiveSmallIntegerField(
        _("tool rounds in a turn"), default=12, validators=[MaxValueValidator(50)]
    )
    masks_numbers = models.BooleanField(
        _("masks personal numbers"),
        default=False,
        help_text=_(
            "Resident registration, card and phone numbers reach the model as asterisks,"
            " so it cannot pass them to a tool either."
        ),
    )
    critic_prompt = models.TextField(_("critic's prompt"), blank=True)
    criteria = models.JSONField(_("criteria"), default=list, blank=True)
    critique_rounds = models.PositiveSmallIntegerField(
        _("rounds of critique"), default=2, validators=[MaxValueValidator(5)]
    )
    length_limit = models.PositiveIntegerField(
        _("length limit"),
        null=True,
        blank=True,
        validators=[MinValueValidator(1)],
        help_text=_("As X counts: a Hangul syllable or an emoji is 2, and a link 23."),
    )

    class Meta:
        ordering = ["name"]
        verbose_name = _("agent")
        verbose_name_plural = _("agents")

    def __str__(self) -> str:
        return self.name

    def endpoint(self) -> Endpoint | None:
        return self.chat_model.endpoint() if self.chat_model else default_endpoint()


class IntranetHost(models.Model):
    """A private host that the `open` tool may fetch from."""

    name = models.CharField(
        _("host"),
        max_length=255,
        unique=True,
        validators=[
            RegexValidator(
                r"^([\w.-]+|\[[0-9A-Fa-f:]+\])(:\d{1,5})?\Z",
                _("Enter a host's name or address, with a port if you like, and no http://."),
            )
        ],
        help_text=_("Anyone who can ask a research agent can then read this host's pages."),
    )

    class Meta:
        ordering = ["name"]
        verbose_name = _("allowed intranet host")
        verbose_name_plural = _("allowed intranet hosts")

    def __str__(self) -> str:
        return self.name
