#include "views/widgets/picture.h"

#include <QFileDialog>
#include <QMessageBox>
#include <QPainter>
#include <QPdfWriter>
#include <QWidget>

namespace jitscope::views {

void offerToSave(Picture& picture, QWidget* parent) {
  QFileDialog dialog(parent, QFileDialog::tr("Save the plot"), {}, "PNG (*.png);;PDF (*.pdf)");
  dialog.setAcceptMode(QFileDialog::AcceptSave);
  dialog.setDefaultSuffix("png");
  QObject::connect(&dialog, &QFileDialog::filterSelected,
                   [&](const QString& filter) { dialog.setDefaultSuffix(filter.left(3).toLower()); });
  if (dialog.exec() == QDialog::Rejected || picture.save(dialog.selectedFiles().value(0))) return;
  QMessageBox box(QMessageBox::Warning, dialog.windowTitle(),
                  QFileDialog::tr("%1 cannot be written.").arg(dialog.selectedFiles().value(0)),
                  QMessageBox::Ok, parent);
  box.setTextFormat(Qt::PlainText);
  box.exec();
}

bool PaintedPicture::save(const QString& path) {
  constexpr int screenDotsPerInch = 96;
  constexpr int tallest = 8000;
  const QSize size = wholeSize().boundedTo({tallest, tallest});
  const auto paintOn = [&](QPaintDevice& device) {
    QPainter painter;
    if (!painter.begin(&device)) return false;
    paintWhole(painter);
    return painter.end();
  };
  if (path.endsWith(".pdf", Qt::CaseInsensitive)) {
    QPdfWriter document(path);
    document.setResolution(screenDotsPerInch);
    document.setPageSize(
        QPageSize(QSizeF(size) / screenDotsPerInch, QPageSize::Inch, {}, QPageSize::ExactMatch));
    document.setPageMargins({});
    return paintOn(document);
  }
  QImage image(size * 2, QImage::Format_RGB32);
  image.setDevicePixelRatio(2);
  return paintOn(image) && image.save(path, "PNG");
}

}  // namespace jitscope::views
