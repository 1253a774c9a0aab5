"""Skills as files, for the tests of import and export."""

import json
import zipfile

from skills.models import Skill

CATALOGUE = [
    {
        "name": "parking",
        "description": "본사 주차장의 위치와 요금을 안내한다.",
        "examples": ["주차장 어디예요", "주차 요금 얼마야", "차 댈 데 있나요"],
        "metadata": {"domain": "building", "sector": "non_finance"},
    },
    {
        "name": "lunch",
        "description": "구내식당의 오늘 메뉴를 알려준다.",
        "examples": ["오늘 점심 뭐 나와", "구내식당 메뉴", "식단표 보여줘"],
        "metadata": {"domain": "building", "sector": "non_finance"},
    },
    {
        "name": "payslip",
        "description": "월별 급여 명세서를 조회한다.",
        "examples": ["이번 달 월급 얼마야", "급여 명세서 보여줘", "세금 얼마나 떼였어"],
        "required_tools": ["card_billing_inquiry"],
        "metadata": {"domain": "payroll", "sector": "finance"},
    },
]


def skill_md(name="refunds", description="Explains refunds.", more="", body="# Refunds"):
    return f"---\nname: {name}\ndescription: {description}\n{more}---\n\n{body}\n"


def write_tree(root, files):
    for name, data in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(data.encode() if isinstance(data, str) else data)
    return root


def write_zip(path, files):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return path


def write_jsonl(path, rows):
    path.write_text("".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows), "utf-8")
    return path


def published(name="refunds"):
    return Skill.objects.get(name=name).published


def everything():
    return {skill.name: skill.published.content() for skill in Skill.objects.live()}
