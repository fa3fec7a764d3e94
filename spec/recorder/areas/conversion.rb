# frozen_string_literal: true

module Recorder
  Area.define("conversion") do
    ALL.each do |t|
      add "#{array(t)}.to_a"
      add "Marshal.load(Marshal.dump(#{array(t, shape(max: 8))}))"
      2.times { add "#{array(t, shape(max: 8), pick(:any, :special))}.inspect" }
      add "#{array(t, shape(max: 6))}.#{pick(%w[format format_to_a])}"
      add "XM::#{t}.new(#{shape.join(", ")}).inspect"
      add "a = #{array(t, [1])}; #{COMPLEXES.include?(t) ? "a.to_c" : "[a.to_i, a.to_f, a.to_c]"}"
    end
    NUMERIC.each do |t|
      dims = shape(max: 6)
      add "#{array(t, dims)}.#{pick(%w[to_binary to_binary to_string])}"
      add "XM::#{t}.#{pick(%w[from_binary from_string])}" \
          "#{args("#{array(t, dims)}.to_binary", pick(nil, list(dims.reverse)))}"
      add "a = XM::#{t}.new(#{dims.join(", ")}); n = a.store_binary(#{array(t, dims)}.to_binary); [a, n]"
      add "a = XM::#{t}.zeros(2); a.store_binary(#{array(t, [3])}.to_binary, XM::#{t}::ELEMENT_BYTE_SIZE); a"
      add "[#{array(t, dims)}.byte_size, XM::#{t}.byte_size]"
      add "#{literal(t, dims)}.marshal_dump"
      add "a = XM::#{t}.allocate; a.marshal_load(#{literal(t, dims)}.marshal_dump); a"
      if REALS.include?(t)
        add "#{array(t, dims)}.#{pick(%w[format format_to_a])}(" \
            "#{(INTS.include?(t) ? pick("%3d", "%+d", "<%03d>") : pick("%.2f", "%8.3e")).inspect})"
      end
    end
    INTS.each do |t|
      add "#{array(t, [3], :wide)}.swap_byte"
      add "b = #{literal(t, [3], :wide)}.#{pick(%w[swap_byte hton to_network to_vacs to_host to_swapped])}",
          "[b.to_binary, b.byte_swapped?, b.host_order?, b.little_endian?, b.vacs_order?, b.network_order?, b.to_host]"
      add "XM::#{t}.from_binary(#{nested("UInt8", [8], :wide)}.pack('C*'))"
    end
    FLOATS.each do |t|
      add "a = #{literal(t, [3])}; [a.swap_byte.to_binary, a.swap_byte.swap_byte]"
      add "XM::#{t}[#{int(1..9)}e10, #{int(1..9)}.5e-7, #{int(100_000..9_999_999)}, 1.0 / #{int(3..9)}].inspect"
    end
    add "#{literal("Bit", [16])}.to_binary"
    add "XM::Bit.from_binary(#{nested("UInt8", [2], :wide)}.pack('C*'), [#{int(9..16)}])"
    add "s = [#{int(1..9)}, 2].pack('l*').freeze; a = XM::Int32.from_binary(s); a[0] = 50; [a, s]"
    add "s = [#{int(1..9)}, 2].pack('l*'); a = XM::Int32.from_binary(s) + 1; s.setbyte(0, 77); a"
    [[int(60..200)], [int(25..40), 2], [2, int(40..60)], [6, 5, 2]].each do |dims|
      add "XM::#{pick(%w[Int32 DFloat])}.new(#{dims.join(", ")}).seq.inspect"
    end
    add "[XM::NArray.inspect_rows, XM::NArray.inspect_cols]"
    add "n = XM::NArray; begin; n.inspect_rows = #{int(2..4)}; n.inspect_cols = #{int(20..30)}; " \
        "XM::Int32.new(6, 12).seq.inspect; " \
        "ensure; n.inspect_rows = 20; n.inspect_cols = 80; end"
    %w[Int32 DFloat].product(%w[NArray SFloat Int16], [" ; ", "\n"]) do |kind, t, separator|
      add "XM::#{t}.parse(#{Array.new(int(1..3)) { Array.new(3) { number(kind) }.join(" ") }.join(separator).inspect})"
    end
    add "XM::NArray.parse(#{"1 #{int(2..9)}\n3 4\n\n5 6\n7 8".inspect})"
    add "XM::NArray.parse('#{int(1..9)},2,3', split1d: ',')"
  end
end
