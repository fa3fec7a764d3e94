# frozen_string_literal: true

module Gpuarr
  module Extras
    # Sorts, and keeps the first of each run of equals.
    module Unique
      extend Operands

      class << self
        def of(source, axis, wanted)
          array = ordered("unique", source)
          axis &&= axis_of(array, axis)
          found = axis && array.ndim > 1 ? slices(array, axis, wanted) : elements(array, wanted)
          values = source.is_a?(Bit) ? Bit.cast(found[:values]) : found[:values]
          others = wanted.filter_map { |name, is_wanted| found[name] if is_wanted }
          others.empty? ? values : [values, *others]
        end

        private

        def elements(array, wanted)
          all = flat(array)
          return nothing(all, array.shape) if all.empty?

          order = all.argsort if wanted[:index]
          sorted = order ? all[order].dup : all.sort
          # NaNs are last, so whatever follows one is another.
          starts = beginnings(sorted) { |earlier, later| earlier.ne(later) & earlier.eq(earlier) }.where
          values = sorted[starts].dup
          { values:, inverse: wanted[:inverse] && Native.search(values, array, :left, nil),
            **runs(starts, order, all.size, wanted) }
        end

        def slices(array, axis, wanted)
          length = array.shape[axis]
          return nothing(array, [0]) if length.zero?

          Native.check_parts(:unique, length, array.shape)
          rows = array.empty? ? Int32.zeros(length, 1) : array.__send__(:__move_axis, axis, 0).reshape(length, true)
          order = dictionary_order(rows)
          is_first = beginnings(rows[order, true].dup) { |earlier, later| earlier.ne(later).any?(axis: 1) }
          starts = is_first.where
          inverse = order.dup.tap { _1[order] = order.class.cast(is_first).cumsum - 1 } if wanted[:inverse]
          { values: part(array, axis => order[starts]).dup, inverse:, **runs(starts, order, length, wanted) }
        end

        # Each sort is stable, so the last, by the first column, leaves its ties in the order of the others.
        def dictionary_order(rows)
          (rows.shape[1] - 2).downto(0).reduce(rows[true, -1].argsort) do |order, column|
            order[rows[order, column].argsort].dup
          end
        end

        def beginnings(sorted)
          is_first = Bit.ones(sorted.shape.first)
          is_first[1..] = yield sorted[0..-2, false], sorted[1.., false] if is_first.size > 1
          is_first
        end

        def runs(starts, order, total, wanted)
          { index: wanted[:index] && order[starts].dup, counts: wanted[:counts] && lengths(starts, total) }
        end

        def lengths(starts, total)
          bounds = starts.append(total)
          Int64.cast(bounds[1..] - starts)
        end

        def nothing(values, shape)
          { values: values.class.zeros(values.shape), index: Int32.zeros(0), inverse: Int32.zeros(shape),
            counts: Int64.zeros(0) }
        end
      end
    end
  end
end
