"""Personal numbers, and where in the database a piece of text has been left."""

from django.db import connection

NUMBERS = ["900101-1234567", "1234-5678-9012-3456", "010-9876-5432"]
TOLD = "주민 {}, 카드 {}, 전화 {}".format(*NUMBERS)


def tables_holding(marker):
    holding = set()
    with connection.cursor() as cursor:
        for table in connection.introspection.table_names():
            cursor.execute(f'SELECT * FROM "{table}"')
            for row in cursor.fetchall():
                cells = (bytes(cell) if isinstance(cell, memoryview) else cell for cell in row)
                if marker in repr(list(cells)):
                    holding.add(table)
    return holding
