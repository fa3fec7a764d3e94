# frozen_string_literal: true

require_relative "../support/programs/model"

# Fused and unfused work share their copy and reduction kernels, so these are checked against plain Ruby.
RSpec.describe "Large arrays against plain Ruby" do
  {
    "a transposed matrix" => [[517, 389], :transpose.to_proc],
    "a reversed matrix" => [[517, 389], :reverse.to_proc],
    "steps through a transpose" => [[517, 389], proc { _1.transpose[(1..300) % 3, (516..2) % -2] }],
    "gathered rows" => [[517, 389], proc { |m| m[Array.new(517) { _1 * 7 % 517 }, 1..-2] }],
    "a transpose of whole tiles" => [[256, 512], :transpose.to_proc],
    "a flattened transpose" => [[256, 512], proc { _1.transpose.flatten[3..-9] }],
    "transposed short vectors" => [[33_001, 3], :transpose.to_proc],
    "reversed short vectors" => [[33_001, 3], proc { _1.reverse(1) }],
    "four permuted axes" => [[5, 33, 21, 35], proc { _1.transpose(0, 2, 3, 1) }],
    "four transposed axes" => [[5, 33, 21, 35], :transpose.to_proc],
    "a gathered middle axis" => [[5, 33, 21, 35], proc { _1.transpose(1, 0, 2, 3)[true, [4, 0, 2], true, 1..-1] }],
    "seven permuted axes" => [[3, 4, 5, 6, 7, 8, 5], proc { _1.transpose(6, 1, 4, 0, 5, 2, 3).reverse(2) }]
  }.each do |view, (shape, cut)|
    it "copies from and to #{view}" do
      places = cut[Model::Int32.new(*shape)].places
      scattered = Array.new(shape.reduce(:*), 0).tap { |all| places.each_with_index { all[_1] = _2 } }

      fusion_modes.product([Gpuarr::Int32, Gpuarr::DFloat]) do |mode, type|
        with_fusion(mode) do
          target = type.zeros(*shape).evaluate
          cut[target].then { _1.store(type.new(*_1.shape).seq.evaluate) }
          expect(cut[type.new(*shape).seq.evaluate].dup.flatten.to_a == places).to be(true), "#{type} read, #{mode}"
          expect(target.flatten.to_a == scattered).to be(true), "#{type} written, #{mode}"
        end
      end
    end
  end

  [Gpuarr::Int8, Gpuarr::UInt8, Gpuarr::Int16, Gpuarr::UInt16].each do |type|
    it "divides every #{type} by small, large and negative numbers" do
      all = type.new(type::MAX - type::MIN + 1).seq(type::MIN)
      divisors = [*-7..7, 49, 127, 255, 257, type::MIN, type::MAX].grep(type::MIN..type::MAX) - [0]
      column = type.cast(divisors).reshape(true, 1)
      remainders = divisors.map { |b| all.to_a.map { _1.remainder(b) } }
      quotients = divisors.map { |b| all.to_a.map { _1.fdiv(b).to_i } }

      expect((all % column).to_a == remainders).to be(true)
      expect(all / column == type.cast(Gpuarr::Int32.cast(quotients))).to be(true)
    end
  end

  [Gpuarr::HFloat, Gpuarr::BFloat].product([[40_000, 1], [300, 70]]) do |type, shape|
    it "rounds each running sum of #{type} in #{shape} once" do
      steps = type.cast(Gpuarr::Int32.new(*shape).rand(-3, 5)).evaluate
      totals = steps.to_a.transpose.map { |column| column.each_with_object([]) { _2 << (_1 + _2.last.to_i) } }

      expect(steps.cumsum(axis: 0) == type.cast(totals.transpose)).to be(true)
    end
  end

  # The engine copies only what lies around such a write.
  [[1..-2] * 3, [true, 2..-1, true], [0..-2, true, 0..-3], [3..-1, true, true], [true, true, 1..-1]].each do |box|
    it "keeps the rest of a shared array when #{box} is overwritten" do
      want = [Model::Int32.new(41, 43, 45).seq.tap { _1[*box] = -1 }.values, (0...41 * 43 * 45).to_a]

      fusion_modes.each do |mode|
        with_fusion(mode) do
          original = Gpuarr::Int64.new(41, 43, 45).seq.evaluate
          changed = original.dup.tap { _1[*box] = -1 }
          expect([changed, original].map { _1.flatten.to_a } == want).to be(true), "wrong with fusion #{mode}"
        end
      end
    end
  end

  # Each shape is reduced along its middle axis.
  [[1, 400_003, 1], [1, 70_001, 2], [1, 70_001, 3], [1, 40_001, 4], [30_011, 2, 1], [30_011, 3, 1], [9001, 17, 1],
   [301, 1024, 1], [3, 70_001, 1], [1, 4099, 50], [1, 517, 389], [1, 3, 40_001], [37, 129, 33]].each do |shape|
    it "reduces the middle axis of #{shape}" do
      outer, length, inner = shape
      bytes = Random.new(length).bytes(outer * length * inner).tr("\x40-\xff".b, "\x07").bytes
      lines = bytes.each_slice(length * inner).flat_map { _1.each_slice(inner).to_a.transpose }
      want = { sum: lines.map(&:sum), min: lines.map(&:min), max: lines.map(&:max),
               argmax: lines.map { _1.index(_1.max) }, argmin: lines.map { _1.index(_1.min) } }

      fusion_modes.product([Gpuarr::SFloat, Gpuarr::UInt8]) do |mode, type|
        with_fusion(mode) do
          x = type.cast(Gpuarr::UInt8.from_binary(bytes.pack("C*"), shape)).evaluate
          wrong = want.reject { |name, values| x.public_send(name, axis: 1).flatten.to_a == values }.keys
          expect(wrong).to be_empty, "#{wrong} wrong in #{type} with fusion #{mode}"
        end
      end
    end
  end
end
