#pragma once

#include <QSize>
#include <QString>

class QPainter;
class QWidget;

namespace jitscope::views {

/// A drawing that can be saved as a PNG or a PDF.
class Picture {
 public:
  virtual ~Picture() = default;
  /// The suffix says which. False if the file cannot be written.
  virtual bool save(const QString& path) = 0;
};

/// Asks where, and says so if that fails.
void offerToSave(Picture& picture, QWidget* parent);

/// For what paints itself with a QPainter. PDFs keep lines and text as such.
class PaintedPicture : public Picture {
 public:
  bool save(const QString& path) override;

 protected:
  [[nodiscard]] virtual QSize wholeSize() const = 0;
  virtual void paintWhole(QPainter& painter) = 0;
};

}  // namespace jitscope::views
