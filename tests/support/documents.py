"""Small archives, workbooks and PDFs, made in memory."""

import io
import re
import zipfile


def zipped(files, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(sink := io.BytesIO(), "w", method) as archive:
        for name, data in files.items():
            archive.writestr(zipfile.ZipInfo(name), data, method)
    return sink.getvalue()


def workbook(sheets, hidden=()):
    import openpyxl

    book = openpyxl.Workbook(write_only=True)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        sheet.sheet_state = "hidden" if title in hidden else "visible"
        for row in rows:
            sheet.append(row)
    book.save(sink := io.BytesIO())
    return sink.getvalue()


def with_shared_texts(book):
    """The workbook as Excel saves it: openpyxl writes each text into its cell, and Excel into one list."""
    archive, texts = zipfile.ZipFile(io.BytesIO(book)), []
    members = {name: archive.read(name).decode() for name in archive.namelist()}

    def shared(found):
        texts.append(f"<si>{found[1]}</si>")
        return f't="s"><v>{len(texts) - 1}</v>'

    sheet, types = "xl/worksheets/sheet1.xml", "[Content_Types].xml"
    members[sheet] = re.sub(r't="inlineStr"><is>(.*?)</is>', shared, members[sheet])
    assert texts
    space = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
    members["xl/sharedStrings.xml"] = f'<sst xmlns="{space}">{"".join(texts)}</sst>'
    kind = "application/vnd.openxmlformats-officedocument.spreadsheetml.sharedStrings+xml"
    part = f'<Override PartName="/xl/sharedStrings.xml" ContentType="{kind}"/>'
    members[types] = members[types].replace("</Types>", f"{part}</Types>")
    return zipped(members)


def pdf(pages, password=None):
    """Each page is a list of lines."""
    import pypdf
    from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject

    def named(**items):
        return DictionaryObject({NameObject(f"/{key}"): value for key, value in items.items()})

    font = named(Type=NameObject("/Font"), Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica"))
    writer = pypdf.PdfWriter()
    for lines in pages:
        page, content = writer.add_blank_page(595, 842), DecodedStreamObject()
        shown = " ".join(f"<{line.encode().hex()}> Tj T*" for line in lines)
        content.set_data(f"BT /F 9 Tf 12 TL 40 800 Td {shown} ET".encode())
        page[NameObject("/Resources")] = named(Font=named(F=font))
        page.replace_contents(content)
    if password:
        writer.encrypt(password)
    writer.write(sink := io.BytesIO())
    return sink.getvalue()
