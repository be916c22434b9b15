// Living inside a Python interpreter: its lock, its signals and its strings.
#pragma once

#include <nanobind/nanobind.h>
#include <unistd.h>

#include <chrono>
#include <string_view>

#include "core/float_environment.h"

namespace assay::python {

namespace nb = nanobind;

/// Python ends a daemon thread that asks for the lock during shutdown, by unwinding its stack. That
/// would abort the process at the first destructor, so the thread sleeps until the exit instead.
inline void takeLock(PyThreadState* thread) {
  try {
    PyEval_RestoreThread(thread);
  } catch (...) {
    for (;;) pause();
  }
}

/// A stretch of our own work, during which other Python threads run.
class OutsidePython {
 public:
  OutsidePython() : thread_(PyEval_SaveThread()) {}
  OutsidePython(const OutsidePython&) = delete;
  OutsidePython& operator=(const OutsidePython&) = delete;
  ~OutsidePython() { takeLock(thread_); }

 private:
  PyThreadState* thread_;
  DefaultFloatEnvironment exact_;
};

/// A visit to Python from such a stretch, on the same thread.
class InsidePython {
 public:
  InsidePython() { takeLock(PyGILState_GetThisThreadState()); }
  InsidePython(const InsidePython&) = delete;
  InsidePython& operator=(const InsidePython&) = delete;
  ~InsidePython() { PyEval_SaveThread(); }
};

/// An Options::checkpoint that runs Python's signal handlers, and throws what they raise.
class SignalCheck {
 public:
  void operator()() {
    if (Clock::now() < due_) return;
    const InsidePython inside;
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    due_ = Clock::now() + kInterval;
  }

 private:
  using Clock = std::chrono::steady_clock;
  /// A busy Python thread takes 5 ms to hand the lock over.
  static constexpr std::chrono::milliseconds kInterval{100};

  Clock::time_point due_ = Clock::now() + kInterval;
};

/// Names in a graph need not be UTF-8. `on_error` is as for bytes.decode.
inline nb::str decoded(std::string_view text, const char* on_error) {
  PyObject* string = PyUnicode_DecodeUTF8(text.data(), std::ssize(text), on_error);
  if (string == nullptr) throw nb::python_error();
  return nb::steal<nb::str>(string);
}

/// For reading.
inline nb::str asText(std::string_view text) { return decoded(text, "replace"); }
/// For handing back: it encodes to the same bytes.
inline nb::str asName(std::string_view name) { return decoded(name, "surrogateescape"); }

inline std::string_view viewOf(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }

}  // namespace assay::python
