# frozen_string_literal: true

module Recorder
  Area.define("indexing") do
    230.times { shape.then { add "#{array(stored_type, _1)}[#{subscripts(_1).first}]" } }
    60.times do
      dims = shape(pick(2, 3), min: 2)
      first, inner = subscripts(dims)
      add "#{array(stored_type, dims)}[#{first}][#{subscripts(inner).first}]" unless inner.empty?
    end
    50.times do
      dims = shape(pick(2, 3, 4), max: 24)
      parts = dims.map { subscript(_1).first }
      parts[int(0...dims.size), int(0..2)] = pick(%w[false false :~ :rest]) if chance(0.6)
      parts.insert(int(0..parts.size), pick(%w[:new :-])) if chance(0.7)
      add "XM::#{real_type}.new(#{dims.join(", ")}).seq(#{int(0..9)})[#{parts.join(", ")}]"
    end
    20.times do
      dims = shape(pick(2, 3))
      size = count_of(dims)
      2.times { add "#{array(stored_type, dims)}[#{subscript(size).first.sub(/\AXM::Bit.*/, "true")}]" }
      add "#{array(stored_type, dims)}[" \
          "#{chance(0.8) ? array(pick(INTS), shape(pick(2, 3)), 0...size) : nested("Int8", [2, 2], 0...size)}]"
      add "#{array(any_type, dims)}[#{array("Bit", dims)}]"
      count = int(1..4)
      add "#{array(stored_type, dims)}.at(" \
          "#{dims.map { "#{pick("", "XM::Int32")}#{nested("Int8", [count], -_1..._1)}" }.join(", ")})"
      add "#{array(stored_type, dims)}.slice(#{subscripts(dims).first})"
      marked = int(0...dims.size)
      add "#{literal(real_type, dims)}[" \
          "#{Array.new(dims.size) { _1 == marked ? pick(%w[:sum :+ :reduce]) : "true" }.join(", ")}]." \
          "#{pick(%w[sum max mean])}"
    end
    add "#{array("Int32", [3, 3])}.at(0..2, (2..0)%-1)"
    add "#{array("Int32", [5])}[#{int(0..3)}.7]"
  end
end
