# frozen_string_literal: true

module Recorder
  # Only definitions: the oracle cannot allocate an instance of a Struct class.
  Area.define("struct") do
    names = %w[int8 int16 int32 int64 uint8 uint16 uint32 uint64 sfloat dfloat float32 float64 scomplex dcomplex
               complex64 complex128]
    layout = "s::DEFINITIONS.map { |name, type, offset| [name, type.class, type.shape, offset] }"
    shuffle(names * 2).each_slice(3) do |types|
      fields = types.zip(%w[x y z]).map { "#{_1} :#{_2}#{", #{list(shape(int(1..2)))}" if chance(0.3)}" }
      add "s = XM::Struct.new { #{fields.join("; ")} }", "[s.superclass, s::ELEMENT_BYTE_SIZE, #{layout}]"
    end
    add "XM::Struct.new { add_type XM::#{pick(NUMERIC)}, :x; int8 :y }::ELEMENT_BYTE_SIZE"
  end
end
