#include "series-lanes.h"

#include "../common/shuffle.h"

namespace loglik::LOGLIK_ISA {
namespace {

template <class T>
LOGLIK_INLINE void read_as(const SeriesLanes series, const LaneView to, const SeriesOperand from, Index step,
                           Form form) {
  const T* items =
      static_cast<const T*>(from.memory) + series.first * from.series_stride + step * from.step_stride;
  for (int i = 0; i < to.rows; i++) {
    for (int j = 0; j < to.columns; j++) {
      const T* element =
          items + (form == Form::kGeneral ? i * to.columns + j : max(i, j) * to.columns + min(i, j));
      double* cell = to.data + (i * to.stride + j) * series.lanes;
      if (series.lanes == 1)
        *cell = *element;
      else
        store(cell, from_lanes<double>([&](int lane) LOGLIK_LAMBDA {
                return double(element[min(lane, series.count - 1) * from.series_stride]);
              }));
    }
  }
}

template <class T>
LOGLIK_INLINE void write_as(const SeriesLanes series, T* to, Index steps, Index step, const LaneView from,
                            Form form, const double* scales) {
  const Index size = from.rows * from.columns;
  to += (series.place * steps + step) * size;
  for (int i = 0; i < from.rows; i++) {
    for (int j = 0; j < from.columns; j++, to++) {
      const int cell = form == Form::kGeneral ? i * from.stride + j : max(i, j) * from.stride + min(i, j);
      const double least = form == Form::kCovariance && i == j ? 0 : -kInfinity<double>;
      for (int lane = 0; lane < series.count; lane++)
        to[lane * steps * size] =
            T(scales[lane] == 0 ? 0 : max(least, from.data[cell * series.lanes + lane]) * scales[lane]);
    }
  }
}

}  // namespace

void SeriesLanes::read(const LaneView& to, const SeriesOperand& from, Index step, Form form) const {
  is_float ? read_as<float>(*this, to, from, step, form) : read_as<double>(*this, to, from, step, form);
}

void SeriesLanes::write(void* to, Index steps, Index step, const LaneView& from, Form form,
                        const double* scales) const {
  if (is_float) return write_as(*this, static_cast<float*>(to), steps, step, from, form, scales);
  write_as(*this, static_cast<double*>(to), steps, step, from, form, scales);
}

}  // namespace loglik::LOGLIK_ISA
