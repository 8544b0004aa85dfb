//! Wraps a symbol and its DWARF in an ELF file. The code itself stays where it is, and the file only has its address.

use object::write::elf::{FileHeader, SectionHeader, Sym, Writer};
use object::{Endianness, elf};
use reprise_abi::Span;
use reprise_stack::arch::Cpu;

pub fn file(symbol: &str, code: Span, debug_sections: &[(&'static str, Vec<u8>)]) -> object::write::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let mut writer = Writer::new(Endianness::Little, true, &mut bytes);

    // The writer first lays out the file, and then writes it in the same order.
    writer.reserve_file_header();
    let text_name = writer.add_section_name(b".text");
    let text = writer.reserve_section_index();
    let mut reserved = Vec::new();
    for (name, contents) in debug_sections {
        writer.reserve_section_index();
        reserved.push((writer.add_section_name(name.as_bytes()), writer.reserve(contents.len() as u64, 1)));
    }
    let symbol_name = writer.add_string(symbol.as_bytes());
    writer.reserve_symbol_index(Some(text));
    writer.reserve_symtab_section_index();
    writer.reserve_strtab_section_index();
    writer.reserve_shstrtab_section_index();
    writer.reserve_symtab();
    writer.reserve_strtab()?;
    writer.reserve_shstrtab()?;
    writer.reserve_section_headers();

    writer.write_file_header(&FileHeader {
        e_type: elf::ET_EXEC,
        e_machine: elf::Machine(Cpu::HOST.elf_machine),
        ..FileHeader::default()
    })?;
    for (_, contents) in debug_sections {
        writer.write(contents);
    }
    writer.write_null_symbol();
    writer.write_symbol(&Sym {
        section: Some(text.0),
        st_name: writer.string_offset(Some(symbol_name)),
        st_info: elf::SymbolInfo::new(elf::STB_GLOBAL, elf::STT_FUNC),
        st_value: code.start,
        st_size: code.len,
        st_other: elf::SymbolOther::default(),
        st_shndx: elf::SymbolSection::default(),
    });
    writer.write_strtab();
    writer.write_shstrtab();

    writer.write_null_section_header();
    writer.write_section_header(&SectionHeader {
        sh_name: writer.section_name_offset(Some(text_name)),
        sh_type: elf::SHT_NOBITS,
        sh_flags: elf::SHF_ALLOC | elf::SHF_EXECINSTR,
        sh_addr: code.start,
        sh_size: code.len,
        ..SectionHeader::default()
    });
    for ((name, offset), (_, contents)) in reserved.into_iter().zip(debug_sections) {
        writer.write_section_header(&SectionHeader {
            sh_name: writer.section_name_offset(Some(name)),
            sh_type: elf::SHT_PROGBITS,
            sh_offset: offset,
            sh_size: contents.len() as u64,
            ..SectionHeader::default()
        });
    }
    // Only the null symbol is local.
    writer.write_symtab_section_header(1);
    writer.write_strtab_section_header();
    writer.write_shstrtab_section_header();
    Ok(bytes)
}
