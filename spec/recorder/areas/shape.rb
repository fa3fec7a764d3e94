# frozen_string_literal: true

module Recorder
  Area.define("shape") do
    11.times do
      dims = shape(pick(2, 2, 3), min: 2)
      axis = int(0...dims.size)
      n = dims[axis]
      target = shuffle(dims).tap { _1[int(0...dims.size)] = pick("true", "nil") if chance(0.6) }
      order = -> { shuffle(chance(0.2) ? -dims.size..-1 : 0...dims.size) }
      ["reshape(#{target.join(", ")})", "flatten", "transpose#{args(chance(0.3) ? nil : order.call)}",
       "swapaxes(#{axis_of(dims)}, #{axis_of(dims)})", "expand_dims(#{int(-dims.size - 1..dims.size)})",
       "reverse#{args(some(0...dims.size, int(0..2)))}", pick(%w[fliplr flipud]),
       "rot90#{args([int(-2..5), list(some(0...dims.size, 2))].first(int(0..2)))}",
       "diagonal#{args([int(-1..1), list(some(0...dims.size, 2).sort)].first(int(0..2)))}",
       "triu#{args(pick(nil, 1, -1))}", "tril#{args(pick(nil, 1, -1))}",
       "#{pick(%w[triu tril diag])}_indices#{args(pick(nil, 1, -1))}",
       "split(#{pick(int(1..n), list(some(1...n, 2).sort))}, axis: #{axis})",
       "#{%w[vsplit hsplit dsplit][axis]}(#{pick(2, "[1]")})",
       "delete(#{pick(int(-n...n), list(some(0...n, n - 1)), "0..0")}, #{axis})",
       "delete(#{list(some(0...count_of(dims), 2))})", "diff(#{int(1...n)}, axis: #{axis})",
       "insert(#{int(0..n)}, #{int(0..9)}, axis: #{axis})",
       "insert(#{list(some(0..count_of(dims), 2))}, #{nested("UInt8", [2])})"].each do |call|
        add "#{array(any_type, dims)}.#{call}"
      end
      small = shape(int(1..2), max: 4)
      add "#{array(stored_type, small)}.tile(#{Array.new(int(1..3)) { int(1..2) }.join(", ")})"
      add "#{array(stored_type, small)}.repeat#{args(int(1..3), pick(nil, "axis: #{axis_of(small)}"))}"
      add "#{array(any_type, small)}.repeat(#{nested("Int8", [small[0]], 1..3)}, axis: 0)"
      add "#{array(any_type, [int(3..6)])}." \
          "#{pick("diff", "diff(2)", "insert(#{int(0..3)}, #{nested("UInt8", [2])})", "append(#{int(0..9)})")}"
      add "XM::NArray.#{pick(%w[triu tril diag])}_indices#{args(int(2..4), int(2..4), pick(nil, 1, -1))}"
    end
    16.times do
      t = any_type
      dims = shape(max: 6)
      axis = axis_of(dims)
      longer = -> { dims.dup.tap { _1[axis] = int(1..2) } }
      add "XM::#{pick("NArray", t)}.concatenate([#{array(t, dims)}, #{array(t, longer.call)}], axis: #{axis})"
      add "XM::NArray.concatenate([#{array(t, dims, :positive)}, " \
          "#{pick(array(any_type, dims, :positive), nested("Int8", dims, :positive))}])"
      add "#{array(t, dims)}.concatenate(#{array(t, longer.call)}, #{nested(t, longer.call)}, axis: #{axis})"
      add pick("#{array(t, dims)}.append(#{array(t, longer.call)}, axis: #{axis})",
               "#{array(t, dims)}.append(#{nested(t, shape(max: 4))})")
      %w[vstack hstack dstack column_stack].each do |m|
        add "XM::#{pick("NArray", t)}.#{m}([#{array(t, dims)}, #{array(t, dims)}])"
      end
    end
    4.times do
      add "#{array(real_type, [3, 2])}.insert(#{int(0..2)}, " \
          "#{pick("#{nested("UInt8", [3])}, axis: 1", "#{nested("UInt8", [2])}, axis: 0")})"
    end
  end
end
