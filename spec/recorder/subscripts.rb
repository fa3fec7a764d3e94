# frozen_string_literal: true

module Recorder
  # Source text for subscripts and axes.
  module Subscripts
    # Returns [code, resulting length or nil when the axis is dropped] for an axis of length +n+.
    def subscript(n, repeats: true)
      low, high = [int(0...n), int(0...n)].minmax
      picks = (repeats ? Array.new(int(1..4)) { int(0...n) } : some(0...n, int(1..n))).map { either_end(_1, n) }
      step = int(1..3)
      case (kind = int(0..13))
      when 0, 1, 2 then [either_end(low, n).to_s, nil]
      when 3, 4 then [pick(%w[true true true :* :all nil :reverse]), n]
      when 5..9 then range_subscript(n, low, high, step, kind)
      when 10, 11 then [list(picks), picks.size]
      when 12 then ["XM::#{pick(%w[Int32 Int64 Int16])}#{list(picks)}", picks.size]
      else mask_subscript(n, low)
      end
    end

    def range_subscript(n, low, high, step, kind)
      signed = ->(i) { either_end(i, n) }
      count = (high - low) / step + 1
      case kind
      when 5, 6 then [chance(0.6) ? "#{signed[low]}..#{signed[high]}" : "#{signed[low]}...#{high + 1}", high - low + 1]
      when 7 then ["(#{signed[low]}..)", n - low]
      when 8
        [pick("(#{low}..#{signed[high]})%#{step}", "(#{low}...#{high + 1}).step(#{step})",
              "#{low}.step(#{high},#{step})"), count]
      else [pick("(#{signed[high]}..#{signed[low]})%-#{step}", "(#{high}..#{low}).step(-#{step})"), count]
      end
    end

    def mask_subscript(n, chosen)
      bits = Array.new(n) { _1 == chosen ? 1 : int(0..1) }
      ["XM::Bit#{list(bits)}", bits.sum]
    end

    def either_end(position, n) = chance(0.3) ? position - n : position

    # Returns [code, resulting shape].
    def subscripts(dims, repeats: true)
      parts = dims.map { subscript(_1, repeats:) }
      [parts.map(&:first).join(", "), parts.filter_map(&:last)]
    end

    # An axis argument in any of its spellings, or nil.
    def axis_argument(dims, several: true)
      group = some(0...dims.size, int(1..dims.size))
      case int(several ? 0..8 : 0..5)
      when 0 then nil
      when 1, 2 then axis_of(dims).to_s
      when 3, 4, 5 then "axis: #{axis_of(dims)}"
      when 6 then "axis: #{list(group.map { chance(0.3) ? _1 - dims.size : _1 })}"
      when 7 then group.join(", ")
      else "axis: #{group.min}..#{chance(0.3) ? -1 : group.max}"
      end
    end
  end
end
